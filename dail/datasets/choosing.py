"""Choosing among a recording's episodes, by their task and by their place."""

import re
from collections import Counter
from collections.abc import Sequence

from dail.core.errors import InputError, unknown
from dail.datasets.takes import Take


def chosen(takes: list[Take], episodes: Sequence[int | str], tasks: Sequence[str]) -> list[Take]:
    """Those of one file's `takes` that are among `episodes` and have one of the `tasks`.

    Args:
        episodes: Places in the file from 0, ranges of them such as "0:50", or names. Default: all.
        tasks: In any letter case. Default: all.
    """
    if episodes:
        takes = [takes[index] for index in sorted({i for e in episodes for i in _places(e, takes)})]
    if not tasks:
        return takes
    known = {_plain(each.task): each.task for each in takes if each.task}
    if not known:
        raise InputError("it names no tasks; leave `task` out, or choose by `episodes`")
    wanted = {_plain(task): task for task in tasks}
    if missing := wanted.keys() - known.keys():
        raise unknown("task", wanted[min(missing)], known.values())
    return [each for each in takes if each.task and _plain(each.task) in wanted]


def check_one_task(takes: Sequence[Take]) -> None:
    """Demonstrations of several tasks would be mixed into one skill."""
    counts = Counter(each.task for each in takes if each.task)
    if len(set(map(_plain, counts))) > 1:
        listed = ", ".join(f"{task!r} ({count})" for task, count in counts.most_common(8))
        raise InputError(
            f"it has episodes of {len(counts)} tasks, such as {listed}; choose one with `task`, "
            "or list those that mean the same"
        )


def _plain(task: str) -> str:
    return " ".join(task.lower().split())


def _places(episode: int | str, takes: Sequence[Take]) -> Sequence[int]:
    names = [each.name for each in takes]
    text = str(episode).strip()
    if match := re.fullmatch(r"(\d*)\s*:\s*(\d*)|(\d+)", text):
        first = int(match[3] or match[1] or 0)
        stop = first + 1 if match[3] else int(match[2] or len(takes))
        if first < stop <= len(takes):
            return range(first, stop)
    elif text in names:
        return [names.index(text)]
    raise InputError(
        f"episodes has {episode!r}, and the recording's are 0 to {len(takes) - 1}; give their "
        f'numbers, a range such as "0:{len(takes)}", or their names'
    )
