"""From a smoke sensor's event to a webhook and a mail server; and whether anything is lost to `kill -9`.

python -m benchmarks.notifications

It needs Mosquitto, Redis, and a Kafka broker's address in CLAN_TEST_KAFKA. Kafka has two workers.
"""

import os
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.measuring import row, spread
from benchmarks.recorded import record
from tests.support.processes import Redis, Service, wait_for
from tests.support.receivers import MailServer, Mosquitto, Webhook

ALARMS = 20
STREAMED = 300


def smoke(home: str) -> dict[str, object]:
    return {"home": home, "sensor": "kitchen_smoke", "time": time.time(), "value": "on"}


def alerted(service: Service) -> set[str]:
    return {alert["home"] for alert in service.http.get("/alerts?state=open&limit=1000").json()["alerts"]}


def kill_and_start(workers: list[Service], meanwhile=lambda: None) -> None:
    for worker in workers:
        worker.stop()
    meanwhile()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.ready(180)


def measure(back_end: str, folder: Path, stack: ExitStack) -> list[dict]:
    hook, mail, broker = (stack.enter_context(each) for each in (Webhook(), MailServer(), Mosquitto(folder)))
    prefix = f"bench-{uuid.uuid4().hex[:8]}"
    settings = {"notify": f"{hook.url('all')} {mail.url('nurse@example.org')}", "mqtt": broker.url, "prefix": prefix}
    if back_end == "kafka":
        settings |= {"kafka": os.environ["CLAN_TEST_KAFKA"], "redis": stack.enter_context(Redis(folder)).url}
    workers = [stack.enter_context(Service([], folder, **settings)) for _ in range(1 + (back_end == "kafka"))]
    for worker in workers:
        worker.ready(180)
    http = workers[0].http
    time.sleep(10)  # The workers share out the partitions.

    delays: tuple[list[float], list[float]] = [], []
    for number in range(ALARMS):
        sent_s = time.monotonic()
        http.post("/events", json=smoke(f"timed-{number}")).raise_for_status()
        for own, inbox in zip(delays, (hook, mail), strict=True):
            own.append(inbox.wait(f"in timed-{number}:").time_s - sent_s)
        time.sleep(0.37)  # Out of step with the service's polls.

    hook.stop()
    mail.stop()
    http.post("/events", json=smoke("outlasting")).raise_for_status()
    wait_for(lambda: len(http.get("/notifications").json()["deliveries"]) >= 2, "both failures")
    kill_and_start(workers, meanwhile=lambda: (hook.start(), mail.start()))
    for inbox in (hook, mail):
        inbox.wait("in outlasting:")

    def stream() -> None:
        for start in range(0, STREAMED, 5):
            broker.publish(f"{prefix}/events", *(smoke(f"streamed-{start + at}") for at in range(5)))

    with ThreadPoolExecutor() as pool:
        streaming = pool.submit(stream)
        wait_for(lambda: "streamed-20" in alerted(workers[0]), "the first of the stream")
        assert not streaming.done()
        kill_and_start(workers)
        streaming.result()
    wait_for(lambda: len(alerted(workers[0])) == ALARMS + 1 + STREAMED, "every event that was sent over MQTT")

    return [{"back_end": back_end, "webhook_s": one, "mail_s": other} for one, other in zip(*delays, strict=True)]


if __name__ == "__main__":
    rows = []
    for name in ("embedded", "kafka"):
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
            rows += (own := measure(name, Path(scratch), servers))
        row(name, *(spread([each[column] for each in own], 2) for column in ("webhook_s", "mail_s")), "nothing lost")
    record("notifications", rows)
