"""CLAN_DATA=FOLDER CLAN_TEST_KAFKA=HOST:PORT python -m benchmarks.speed [PART...]

Needs wrk, kcat, redis-server and `make peers`. The `model` part needs none of them, nor any data.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.speed import commands, doors, fleet, routes, scoring, streams

PARTS = {
    "score": doors.score,
    "streams": streams.streams,
    "model": scoring.model,
    "scale": streams.scale,
    "fleet": fleet.fleet,
    "redis": fleet.redis_memory,
    "growth": commands.growth,
    "commands": commands.commands,
    "routes": routes.routes,
}

with tempfile.TemporaryDirectory() as scratch:
    for name in sys.argv[1:] or PARTS:
        print()
        PARTS[name](Path(scratch))
