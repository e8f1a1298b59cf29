"""The baseline implementation: stock `generate`, sentence-transformers, exact scoring."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from sdr_core.acceleration import select_device, select_dtype
from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.prompts import PromptBuilder
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.chat_template import encode_prompt
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Report, Section
from sdr_core.scoring.distances import index_sentences
from sdr_core.scoring.encoder import MODEL
from sdr_core.settings import Settings


class BaselineDrafter:
    def __init__(self, checkpoint: Checkpoint, corpus: Corpus) -> None:
        device = select_device()
        self._checkpoint, self._prompter = checkpoint, PromptBuilder(checkpoint.template, checkpoint.screener)
        model, self._processor = checkpoint.load(select_dtype(device))
        self._model = model.to(device).eval()
        self._encoder = SentenceTransformer(MODEL, device=str(device)).to(model.dtype)
        self._scorer = ExactScorer(corpus)

    @torch.inference_mode()
    def draft(self, radiograph: Radiograph, settings: Settings) -> Report:
        """All K drafts use the cue of draft 0, which lets `generate` encode the film once."""
        prompt = self._prompter.build_prompts(radiograph, settings)[0]
        inputs = encode_prompt(self._processor, self._checkpoint.prepare_image(radiograph), prompt).to(
            self._model.device
        )
        torch.manual_seed(settings.seed)
        output = self._model.generate(
            **inputs,
            do_sample=True,
            temperature=settings.temperature,
            top_k=0,
            top_p=1.0,
            num_return_sequences=settings.k,
            max_new_tokens=self._checkpoint.max_tokens,
        )
        texts = self._processor.batch_decode(output[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        drafts = [parse_report(text) for text in texts]
        encode = partial(self._encoder.encode, normalize_embeddings=True)
        return drafts[self._scorer.distances(drafts, encode).argmin()]


class ExactScorer:
    """The published rule: one matmul of the drafts with every distinct sentence, then segment reductions."""

    def __init__(self, corpus: Corpus) -> None:
        reports = [corpus.get_report(report_id) for report_id in corpus.report_ids]
        self._sections = {}
        for section in Section:
            texts, sets = index_sentences(reports, section)
            members, sizes = torch.tensor([n for rows in sets for n in rows]), torch.tensor([len(s) for s in sets])
            self._sections[section] = torch.from_numpy(corpus.encode(texts)), members, sizes

    def distances(self, drafts: Sequence[Report], encode: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """Return each draft's mean Chamfer distance to its nearest reports."""
        totals = []
        for section, (vectors, members, sizes) in self._sections.items():
            distances = torch.ones(len(sizes), len(drafts))
            texts, sets = index_sentences(drafts, section)
            if nonempty := [index for index, rows in enumerate(sets) if rows]:
                similarity = vectors @ torch.from_numpy(encode(texts)).T
                to_reports = torch.segment_reduce(similarity.index_select(0, members), "max", lengths=sizes)
                to_drafts = torch.stack([similarity[:, sets[index]].amax(1) for index in nonempty], 1)
                forward = torch.stack([to_reports[:, sets[index]].mean(1) for index in nonempty], 1)
                backward = torch.nn.functional.embedding_bag(members, to_drafts, sizes.cumsum(0) - sizes)
                distances[:, nonempty] = torch.where(sizes[:, None] > 0, (1 - (forward + backward) / 2) / 2, 1)
            totals.append(distances)
        return torch.stack(totals).mean(0).topk(Settings.neighbours, dim=0, largest=False).values.mean(0).numpy()
