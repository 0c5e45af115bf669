import sys

from memsteward.cli.coding.hook_process import answer_if_plain

if not answer_if_plain(sys.argv[1:]):
    from memsteward.cli.main import main

    main()
