"""`clan inspect`."""

from clan_cli import options as o
from clan_cli.reading import Data, reads_data


@reads_data
def inspect(data: Data, modality: o.Modality = None) -> None:
    """Show what recordings hold, their problems, and whether they are enough to train on. Or describe a bundle."""
    import time

    import clan_training.data
    from clan_cli.summaries import show_bundle, show_inspection
    from clan_model.core import seconds_to_ms

    if len(data.paths) == 1 and clan_training.data.holds_bundle(data.paths[0]):
        from clan_model import Detector  # Only a bundle needs torch.

        show_bundle(Detector.load(data.paths[0], "cpu").manifest)
        return
    recording, zone = clan_training.read(data.paths, **data.reading()), data.timezone or "UTC"
    show_inspection(clan_training.data.inspect(recording, zone, modality, seconds_to_ms(time.time())), zone)
