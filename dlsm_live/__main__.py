"""`python -m dlsm_live`."""

from dlsm_live.cli.main import main

if __name__ == "__main__":
    main()
