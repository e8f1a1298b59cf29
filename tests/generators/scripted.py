"""A generator that streams fixed texts."""

import re

from sdr_core.generators.protocol import DeltaStream, DraftStatus, ModelInfo, TextDelta


class ScriptedGenerator:
    """Draft `i` is `texts[i]`, at one word a step."""

    def __init__(self, texts, end=DraftStatus.COMPLETE, error=None, findings_first=True):
        self.info = ModelInfo("scripted", findings_first=findings_first, can_continue=True)
        self.texts, self.end, self.error = texts, end, error
        self.aborted, self.is_closed = set(), False

    def generate(self, radiograph, requests, settings):
        self.aborted = set()
        return DeltaStream(self._generate_steps(requests), self.aborted.add)

    def _generate_steps(self, requests):
        words = {
            i: re.findall(r"\s*\S+", self.texts[i].removeprefix(request.prefix)) for i, request in requests.items()
        }
        try:
            while running := [index for index in words if words[index] and index not in self.aborted]:
                yield [TextDelta(i, words[i].pop(0), 1, *(() if words[i] else (self.end, self.error))) for i in running]
        finally:
            self.is_closed = True
