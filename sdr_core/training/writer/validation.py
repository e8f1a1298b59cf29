"""Validation during training, and selection of the best step."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from transformers import TrainerCallback

from sdr_core.datasets.manifest import ManifestStudy
from sdr_core.drafting.prompts import PromptBuilder, format_prompt
from sdr_core.evaluation.metrics.bertscore import compute_bert_scores
from sdr_core.evaluation.metrics.findings import compute_finding_scores
from sdr_core.imaging.loading import load_radiograph
from sdr_core.modeling.chat_template import encode_prompt
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.modeling.consistency import count_violations
from sdr_core.modeling.cue import Cue
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Report
from sdr_core.settings import Settings
from sdr_core.training.writer.adapter import save_checkpoint
from sdr_core.training.writer.rollouts import generate_batch

BATCH_SIZE = 30


def get_selection_score(entry: dict[str, float]) -> float:
    """Finding F1 plus BERTScore, less the share of sentences that the consistency check would sample again."""
    return entry["val/finding_f1"] + entry["val/bertscore"] - entry["val/rejected_sentences"]


class ValidationCallback(TrainerCallback):
    """At each saved step, drafts every val study once, with a cue sampled as in serving, and saves the best."""

    def __init__(self, start: Checkpoint, processor: Any, studies: Sequence[ManifestStudy], directory: Path) -> None:
        self.start, self.processor, self.studies, self.directory = start, processor, studies, directory
        self.prompt_builder = PromptBuilder(start.template, start.screener, start.is_calibrated)
        self.cues: dict[int, Cue] = {}

    def on_step_end(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        if control.should_save and state.is_world_process_zero:
            entry = {"step": state.global_step, **self.measure_drafts(self.generate_drafts(model))}
            earlier_scores = [get_selection_score(e) for e in state.log_history if "val/bertscore" in e]
            if all(get_selection_score(entry) > score for score in earlier_scores):
                save_checkpoint(model, self.start, self.directory, state.global_step)
            state.log_history.append(entry)
            print(entry)

    def generate_drafts(self, model: Any) -> list[Report]:
        drafts = []
        for offset in range(0, len(self.studies), BATCH_SIZE):
            requests = []
            for index, study in enumerate(self.studies[offset : offset + BATCH_SIZE], offset):
                radiograph = load_radiograph(study.frontal)
                if index not in self.cues:
                    (self.cues[index],) = self.prompt_builder.sample_cues(radiograph, Settings(k=1, seed=index))
                prompt = format_prompt(self.prompt_builder.template, self.cues[index])
                requests.append(encode_prompt(self.processor, self.start.prepare_image(radiograph), prompt))
            ids = generate_batch(model, self.processor, requests, offset, Settings.temperature, self.start.max_tokens)
            drafts += [parse_report(text) for text in self.processor.batch_decode(ids, skip_special_tokens=True)]
        return drafts

    def measure_drafts(self, drafts: Sequence[Report]) -> dict[str, float]:
        named = [list_named_findings(draft.texts) for draft in drafts]
        findings = compute_finding_scores(named, [study.true_findings for study in self.studies])
        similarity = compute_bert_scores(drafts, [study.report for study in self.studies])
        abnormal = [score for score, study in zip(similarity, self.studies, strict=True) if not study.is_normal]
        pairs = zip(drafts, self.cues.values(), strict=True) if self.prompt_builder.is_checked else ()
        violations = sum(count_violations(draft, cue) for draft, cue in pairs)
        return {
            "val/finding_f1": findings["f1"],
            "val/specificity": findings["specificity"],
            "val/bertscore": fmean(similarity),
            "val/abnormal_bertscore": fmean(abnormal or similarity),
            "val/rejected_sentences": violations / max(1, sum(len(draft.texts) for draft in drafts)),
        }
