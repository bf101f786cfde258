from bayes_ridge.cli.app import main

main()
