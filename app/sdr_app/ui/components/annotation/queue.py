"""What the worklist shows on the blinded tab: the reader's queue in one experiment."""

from typing import Any

from sdr_app.store.annotations import QueueEntry, TaskState
from sdr_app.store.protocols import DEFAULT_EXPERIMENT
from sdr_app.ui.components import render_template
from sdr_app.web.access import Caller

_PAGE_SIZE = 50
_FINISHED_STATES = (TaskState.DONE, TaskState.SKIPPED)


def get_queue_page(
    caller: Caller, experiment_id: str, text: str, status: str, item_id: str | None, offset: int | None
) -> dict[str, Any]:
    """The response of `get_worklist`. The experiment is the open item's, else `experiment_id`, else one with work."""
    annotations = caller.store.annotations
    # Newest first, so the default experiment is the last.
    experiments = {experiment.id: experiment for experiment in reversed(caller.store.experiments.list_all())}
    queues = {key: annotations.get_queue(experiment, caller.reader.name) for key, experiment in experiments.items()}
    done_counts = {key: sum(entry.state in _FINISHED_STATES for entry in queue) for key, queue in queues.items()}
    if location := item_id and annotations.locate_item(item_id):
        experiment_id = location.experiment_id
    elif not queues.get(experiment_id):
        unfinished = (key for key, queue in queues.items() if done_counts[key] < len(queue))
        experiment_id = next(unfinished, None) or next((key for key in queues if queues[key]), DEFAULT_EXPERIMENT)

    def matches(entry: QueueEntry) -> bool:
        has_status = not status or (entry.state in _FINISHED_STATES) == (status == "done")
        return has_status and text.strip() in ("", str(entry.study_number))

    queue = queues[experiment_id]
    position = next((index for index, entry in enumerate(queue) if entry.item_id == item_id), None)
    entries = list(filter(matches, queue))
    before = list(filter(matches, queue[: position or 0]))
    is_listed = position is not None and matches(queue[position])
    after = entries[len(before) + is_listed :]
    # With no open study, or after the last, the next one is the first that is unfinished.
    if position is None or not after:
        after = [entry for entry in entries if entry.state is TaskState.NEW and entry.item_id != item_id] or after
    offset = len(before) // _PAGE_SIZE * _PAGE_SIZE if offset is None else offset
    count = f"{len(entries)} {'study' if len(entries) == 1 else 'studies'}"
    return {
        "html": render_template(
            "annotation/queue.html", entries=entries, open_id=item_id, offset=offset, size=_PAGE_SIZE
        ),
        "position": f"{len(before) + 1} of {len(entries)}" if is_listed else count,
        "previous": before[-1].item_id if before else None,
        "next": after[0].item_id if after else None,
        "experiment": experiment_id,
        "experiments": [
            {"id": key, "label": f"{experiments[key].name} ({done_counts[key]}/{len(queue)})"}
            for key, queue in queues.items()
            if queue or key == experiment_id
        ],
    }
