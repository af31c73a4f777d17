from foveate.tools.cli import main

main()
