"""`clan`, with small networks and an ordinary priority for the training that a service does by itself."""

import sys

QUICK_CLAN = (sys.executable, "-m", "tests.support.quick_clan")

if __name__ == "__main__" and sys.argv[1:]:
    from clan_cli.main import main
    from clan_service.stream import trainer

    trainer.COMMAND, trainer.NICENESS = QUICK_CLAN, trainer.os.nice(0)
    main()
elif __name__ == "__main__":
    from clan_training import self_training
    from clan_training.fit import config
    from tests.support.homes import QUICK

    config.preset_named = lambda *_: QUICK
    self_training.main()
