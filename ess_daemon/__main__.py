from ess_daemon.cli import main

main()
