from bigotok.cli import main

main()
