"""A small dataset of model-written reports, and a deterministic generator."""

import csv
import re

import numpy as np
from PIL import Image

from sdr_core.datasets.manifest import read_manifest
from sdr_core.generators.protocol import DeltaStream, DraftStatus, ModelInfo, TextDelta
from sdr_core.reports.report import Report

NORMAL = Report(("The lungs are clear.", "Heart size is normal.", "No pneumothorax."), ("No acute disease.",))
CARDIOMEGALY = Report(("The heart is enlarged.", "The lungs are clear.", "No pneumothorax."), ("Cardiomegaly.",))
EFFUSION = Report(("Small left pleural effusion.", "Heart size is normal."), ("Left pleural effusion.",))
REPORTS = (NORMAL, CARDIOMEGALY, EFFUSION)
MESH = ("normal", "Cardiomegaly", "Pleural Effusion/left/small")


def write_dataset(directory):
    """Three train and six val studies. A film's count of white columns encodes its index in `REPORTS`."""
    rows = [("study_id", "split", "frontal", "findings", "impression", "mesh")]
    for number in range(9):
        kind, split = number % 3, "train" if number < 3 else "val"
        pixels = np.zeros((64, 64), np.uint8)
        pixels[:, : 16 * (kind + 1)] = 255
        Image.fromarray(pixels).save(directory / f"{number}.png")
        findings = REPORTS[kind].findings + (("The bones are intact.",) if split == "val" else ())
        row = (f"MRN{number}", split, f"{number}.png", " ".join(findings), *REPORTS[kind].impression, MESH[kind])
        rows.append(row)
    with (directory / "studies.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return directory / "studies.csv", read_manifest(directory / "studies.csv", "val")


class ScriptedGenerator:
    """Draft 0 is always `NORMAL`. The others are the film's true report, or also `NORMAL` if `blind`."""

    def __init__(self, blind=False):
        self.info = ModelInfo("scripted", findings_first=True)
        self.blind = blind
        self.seeds = []

    def generate(self, radiograph, requests, settings):
        aborted = set()
        return DeltaStream(self._generate_steps(radiograph, settings, aborted), aborted.add)

    def _generate_steps(self, radiograph, settings, aborted):
        self.seeds.append(settings.seed)
        report = NORMAL if self.blind else REPORTS[int((radiograph.display()[0] > 127).sum()) // 16 - 1]
        drafts = [re.findall(r"\s*\S+", str(report if draft else NORMAL)) for draft in range(settings.k)]
        for step in range(max(map(len, drafts))):
            yield [
                TextDelta(draft, words[step], 1, DraftStatus.COMPLETE if step == len(words) - 1 else None)
                for draft, words in enumerate(drafts)
                if step < len(words) and draft not in aborted
            ]
