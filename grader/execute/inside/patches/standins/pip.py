"""Stands in for `python -m pip`, and for pip as a module."""


def main(*_: object) -> int:
    print("pip is skipped in grading.")
    return 0


if __name__ == "__main__":
    main()
