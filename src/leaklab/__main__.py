from leaklab._cli.main import main

main()
