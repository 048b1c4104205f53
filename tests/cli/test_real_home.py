"""The main job on a real home: days 1 to 20 of CASAS train, and days 21 to 30 go through every door."""

import json
from bisect import bisect

from sklearn.metrics import roc_auc_score

from tests.support.homes import assert_same, by_id, timeline
from tests.support.processes import Service, clan, json_lines, read_topic, wait_for

DAY_21 = "2011-07-05"


def test_kafka_the_embedded_service_and_clan_score_agree_and_bathing_is_new(data, cluster, tmp_path):
    lines = (data / "casas_month" / "data").read_text().splitlines(keepends=True)
    later, bundle = tmp_path / "later.txt", tmp_path / "home"
    later.write_text("".join(line for line in lines if line >= DAY_21))
    clan("train", data / "casas_month", "--until", DAY_21, "--exclude-activity", "Bathe", "--out", bundle)
    results, alerts = (by_id(json_lines(clan("score", bundle, later, *flag).stdout)) for flag in ([], ["--alerts"]))
    assert len(results) > 14_000
    assert len(alerts) > 4

    with Service([bundle], tmp_path, clock="event", **cluster) as service:
        service.ready()
        clan("replay", later, "--to", f"kafka://{cluster['kafka']}", prefix=cluster["prefix"])
        wait_for(lambda: service.metric("clan_results_total") >= len(results), "all results")
        for topic, expected in (("activities", results), ("alerts", alerts), ("rejected", {})):
            assert_same(
                by_id([json.loads(line) for line in read_topic(cluster["kafka"], f"{cluster['prefix']}.{topic}")]),
                expected,
            )

    with Service([bundle], tmp_path, clock="event") as service:
        clan("replay", data / "casas_month", "--from", DAY_21, "--to", service.ready().url)
        assert_same(timeline(service, "home"), results)
        assert_same(by_id(service.http.get("/alerts").json()["alerts"]), alerts)

    times, labels = zip(*(("T".join(line.split()[:2]), line.split()[-1]) for line in lines), strict=True)
    bathing = [labels[bisect(times, result["end"].removesuffix("Z")) - 1] == "Bathe" for result in results.values()]
    auroc = roc_auc_score(bathing, [result["novelty"] for result in results.values()])
    print(f"bathing: AUROC {auroc:.3f} over {sum(bathing)} of {len(results)} windows; {len(alerts)} alert messages")
    assert auroc >= 0.9
