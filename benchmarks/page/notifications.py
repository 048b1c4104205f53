"""The table of notifications' delays."""

from benchmarks.measuring import spread
from benchmarks.page import table
from benchmarks.recorded import recorded

_BACK_ENDS = {"embedded": "Embedded", "kafka": "Kafka and Redis, two workers"}


def delays() -> str:
    rows = [
        (_BACK_ENDS[str(name)], spread(list(own["webhook_s"]), 2), spread(list(own["mail_s"]), 2))
        for name, own in recorded("notifications").groupby("back_end")
    ]
    return table(("back end", "webhook, s", "mail server, s"), rows)
