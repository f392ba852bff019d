"""The sentences for a hand-in as a whole."""

HAND_INS = {
    # Files that cannot be read.
    "file_empty": "The file is empty.",
    "file_too_large": "The file is larger than the limit of {size} MB.",
    "json_too_deep": "The file's JSON is nested more than {count} levels deep.",
    "no_cells": "The file is JSON, but not a notebook: it has no list of cells.",
    "web_page": "The file is a saved web page (HTML), not a notebook. Download the .ipynb itself.",
    "json_too_long": "The file has more than {count} JSON items.",
    "not_json": "The file is not JSON in UTF-8, so it is not a notebook.",
    "json_broken": "The file is broken JSON at line {line}, column {column}: {text}.",
    "file_unreadable": "The file cannot be read: {text}.",
    "folder_unreadable": "The folder cannot be read: {text}.",
    "too_many_cells": "The notebook has more than {count} cells.",
    "not_python": "The notebook is written in {language}, not Python.",
    "files_too_large": "The files that it uses are over the limit of {size} MB or {count} files.",
    "assignment_unknown": "Neither its name nor its content tells which assignment it is for ({names}).",
    "symbolic_link": "It is a symbolic link, which is not followed.",
    "no_notebook": "No notebook was handed in, only {handed_in}.",
    "a_link": "a link",
    "a_pdf": "a PDF",
    "text_or_link": "text or a link",
    "path_leads_out": "Its path leads out of the zip, so it was refused.",
    "zip_password": "The zip needs a password.",
    "zip_method": "The zip uses an unusual compression method. Make an ordinary zip.",
    "zip_too_large": "The zip holds more than {count} files or {size} GB.",
    "zip_broken": "The zip cannot be opened: {text}.",
    "zip_too_deep": "Zips are opened only {count} deep.",
    "inner_zip_too_large": "A zip inside a zip may be at most {size} MB.",
    # Work that waits for a person.
    "must_mark": "A person must mark: {checks}.",
    "draft": "It is a draft, which was not submitted.",
    "looks_like_other": "It was handed in for {assignment}, but it looks like the notebook for {other}.",
    "in_other_download": "It came in the download for {assignment}, but is a notebook for {other}.",
    "outdated": "It was graded by an earlier version of the assignment, and its file is not stored."
    " Grade the file again.",
    "newer_than_mark": "It was handed in after another of the student's files was marked. Choose the file that counts.",
    "two_owners": "It may be {name}'s (--owner outer) or {other}'s (--owner inner). Grade it again with one.",
    "one_owner_or_several": "These files may all be {name}'s (--owner outer), or belong to {count} students:"
    " {others} (--owner inner). Grade them again with the right option.",
    "several_on_roster": "By the roster, it could be the work of {names}. Rename it, and grade it again.",
    "mixed_download": "Its download holds notebooks for {names}, and does not tell which it is for."
    " Grade it again with --assignment.",
    "order_unknown": "Two downloads hold different work, and do not tell which is the later."
    " Choose the file that counts.",
    "last_earns_nothing": "The last attempt earns nothing, but an earlier one does. Choose the file that counts.",
    "may_be_parts": "{file} answers other checks than this file. If the two are one work, add its points.",
    "time_unclear": "Its time, {time}, cannot be read for certain. Enter the time that it was handed in.",
    "late_by_unknown": "The LMS marks it as late, but not by how much. Enter the time that it was handed in.",
    "mark_for_no_check": "A mark gives points for {check}, but there is no such check, or it is worth less.",
    "mark_too_high": "A mark gives it {points}, but the most is {most}.",
    "score_set": "The score was set by the instructor.",
}
