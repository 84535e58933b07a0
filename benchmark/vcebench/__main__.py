from vcebench.cli import main

main()
