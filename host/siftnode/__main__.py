from siftnode.cli import main

main()
