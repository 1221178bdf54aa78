"""``python -m skae`` is ``skae``."""

from skae.cli import main

if __name__ == "__main__":
    main(prog_name="skae")
