"""A generator with a model-written script, which a test can pause in the middle of a run."""

import re
import threading

from sdr_core.generators.protocol import DeltaStream, DraftStatus, ModelInfo, TextDelta

NORMAL = "The lungs are clear. No pleural effusion or pneumothorax. Heart size is normal."
SCRIPT = (
    f"Findings: {NORMAL}\nImpression: No acute cardiopulmonary abnormality.",
    "Findings: The heart is mildly enlarged. The lungs are clear. No pneumothorax.\nImpression: Mild cardiomegaly.",
    f"Findings: {NORMAL}\nImpression: No acute cardiopulmonary abnormality.",
    "Findings: The heart is enlarged. There is a small left pleural effusion. No pneumothorax. The bones are intact."
    "\nImpression: Cardiomegaly with a small left pleural effusion.",
    "Findings: Purple telescopes gather beneath the orchard gate. Heart size is normal. The lungs are clear."
    "\nImpression: Normal chest.",
    "Findings: The heart is mildly enlarged. No pleural effusion. Mediastinal contours are within normal limits."
    "\nImpression: Cardiomegaly without edema.",
    "Findings: Mild cardiomegaly. The lungs are clear, as on the prior study. No acute bony abnormality."
    "\nImpression: Mild cardiomegaly.",
    "Findings: The heart is enlarged. No focal consolidation. No pneumothorax.\nImpression: Cardiomegaly.",
)


class ScriptedGenerator:
    def __init__(self, name="scripted", destination=None):
        self.info = ModelInfo(name, destination, True, not destination, {"cardiomegaly": 0.61}, ("cardiomegaly",))
        self.unpaused = threading.Event()
        """While it is clear, drafts stop after their eighth word."""
        self.started = threading.Event()
        """While it is clear, a stream yields nothing."""
        self.reset()

    def reset(self):
        self.script = SCRIPT
        self.films = []
        """The radiograph of every stream that was opened."""
        self.open_count = 0
        self.endings = {}
        """The final status of each draft that does not end as complete."""
        self.unpaused.set()
        self.started.set()

    def generate(self, radiograph, requests, settings):
        aborted = set()
        return DeltaStream(self._generate_steps(radiograph, requests, aborted), aborted.add)

    def _generate_steps(self, radiograph, requests, aborted):
        """One word of each draft in each step."""
        texts = {i: self.script[i % len(self.script)][len(request.prefix) :] for i, request in requests.items()}
        words = {draft: re.findall(r"\s*\S+", text) for draft, text in texts.items()}
        self.films.append(radiograph)
        self.open_count += 1
        try:
            self.started.wait(60)
            endings, step = {draft: self.endings.get(draft, DraftStatus.COMPLETE) for draft in words}, 0
            while active := [draft for draft in words if words[draft] and draft not in aborted]:
                step += 1
                while step > 8 and not self.unpaused.wait(0.05):
                    yield [TextDelta(active[0], "", 0)]
                yield [TextDelta(i, words[i].pop(0), 1, None if words[i] else endings[i]) for i in active]
        finally:
            self.open_count -= 1
