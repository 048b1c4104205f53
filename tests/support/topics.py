"""A test cluster's topics, through kcat."""

import json

from tests.support.homes import by_id
from tests.support.processes import read_topic, wait_for, write_topic


def published(cluster, topic, count):
    def enough():
        found = by_id([json.loads(line) for line in read_topic(cluster["kafka"], f"{cluster['prefix']}.{topic}")])
        return len(found) >= count and found

    return wait_for(enough, f"{count} messages on {topic}")


def send(cluster, lines, *options):
    write_topic(cluster["kafka"], f"{cluster['prefix']}.events", lines, *options)
