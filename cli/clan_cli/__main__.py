from clan_cli.main import main

main()
