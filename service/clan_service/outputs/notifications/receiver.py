"""Sends messages to one Apprise URL, and lets out nothing of that URL."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from clan_model.core import InputError
from clan_service.outputs.notifications.wording import Text

_STATUS = re.compile(r"error=(\d{3})\b")


class Receiver:
    def __init__(self, url: str, origin: str) -> None:
        """`origin` says where the URL was given."""
        # With a time limit, Apprise would send on a pool that all receivers share. Its sockets have their own.
        asset = AppriseAsset(app_id="CLAN", app_desc="CLAN", service_timeout=0)
        if (plugin := Apprise.instantiate(url, asset)) is None:
            raise InputError(f"{origin} is not one that Apprise can use; a webhook is json://HOST/PATH or jsons://...")
        self.service = str(plugin.service_name)
        self._apprise = Apprise(plugin, asset)
        self._thread = ThreadPoolExecutor(1, "notify")
        """Its own, so that one that hangs takes no thread from another or from the stream."""

    def send(self, text: Text) -> asyncio.Future[str | None]:
        """Gives the problem, if it fails."""
        return asyncio.get_running_loop().run_in_executor(self._thread, self._send, text)

    def _send(self, text: Text) -> str | None:
        kind = NotifyType.FAILURE if text.is_urgent else NotifyType.WARNING
        with self._apprise.notify(text.body, text.title, kind, NotifyFormat.TEXT) as result:
            if result:
                return None
            logged = " ".join(entry.message for entry in result.logs())  # It may quote the URL.
        if status := _STATUS.search(logged):
            return f"the receiver answered {status[1]}"
        return "the connection or the sign-in failed" if "connection error" in logged.lower() else "it was refused"
