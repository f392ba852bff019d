"""Stands in for otter-grader. The grader runs the tests itself, so a notebook's own calls do nothing."""

__version__ = "7.0.0"


class Notebook:
    def __init__(self, *arguments: object, **options: object) -> None:
        pass

    def _do_nothing(self, *arguments: object, **options: object) -> None:
        pass

    check = check_all = export = to_pdf = run_plugin = add_plugin_files = _do_nothing
