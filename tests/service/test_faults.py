from clan_model.core.times import DAY_MS
from clan_training.data.readers import ReadOptions, read_recording
from clan_training.fit.train import TrainOptions, train_bundle
from tests.support.faults import KINDS, FaultRun, as_new_homes, first_days
from tests.support.homes import QUICK


def test_one_fault_of_each_kind_changes_no_byte_of_the_output(data, kafka_script, redis_program, tmp_path):
    recording = read_recording([data / "tihm"], ReadOptions())
    events = as_new_homes(first_days(recording, 2))
    train_bundle(
        recording.between(None, int(recording.events.time_ms[0]) + 14 * DAY_MS), TrainOptions(config=QUICK)
    ).bundle.save(tmp_path / "tihm")
    verdict = FaultRun(tmp_path / "tihm", tmp_path, seed=0).run(events, KINDS)
    assert verdict.passed, verdict
    assert len(set(events.home.codes)) >= 50
    assert verdict.alerts > 20 and verdict.learning_homes > 20
