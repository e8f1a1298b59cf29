"""A generator for a model in this process."""

import threading
from bisect import bisect_left
from collections.abc import Container, Mapping
from dataclasses import replace

from transformers import PreTrainedModel, ProcessorMixin

from sdr_core.acceleration import all_cores, guard_memory
from sdr_core.corpus.corpus import Corpus
from sdr_core.engine.decoder import Decoder, DecodeSequence, FinishReason, create_sequences
from sdr_core.engine.gru_proposer import GruProposer
from sdr_core.engine.proposer import BaseProposer, Proposer
from sdr_core.engine.scheduler import BatchScheduler
from sdr_core.generators.checking import DraftChecker
from sdr_core.generators.protocol import DeltaStream, DraftStatus, GenerationRequest, ModelInfo, Steps, TextDelta
from sdr_core.generators.writer_loader import allows_approximation, load_writer
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.settings import Settings

MAX_RESAMPLES = 4
"""For each sentence."""
MIN_P = 0.01
"""Truncates the tail of an approximated writer, which holds garbled words."""
_STATUSES = {None: None, FinishReason.STOP: DraftStatus.COMPLETE, FinishReason.LENGTH: DraftStatus.TRUNCATED}


class LocalGenerator:
    """Safe to share between threads."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        model: PreTrainedModel,
        processor: ProcessorMixin,
        proposer: BaseProposer | None = None,
    ) -> None:
        metadata = checkpoint.metadata
        self.info = ModelInfo(
            metadata.name, None, metadata.findings_first, True, checkpoint.precision, checkpoint.checked_findings
        )
        self._checkpoint, self._model, self._processor = checkpoint, model, processor
        self._decoder = Decoder(model, processor.tokenizer, BatchScheduler(model).run, proposer)
        self._min_p = MIN_P if allows_approximation(checkpoint) else 0.0
        self._tokenizer_lock = threading.Lock()

    @classmethod
    def load(cls, checkpoint: Checkpoint, corpus: Corpus) -> LocalGenerator:
        if checkpoint.proposer_path:
            proposer = GruProposer.open(checkpoint.proposer_path)
            return cls(checkpoint, *load_writer(checkpoint, proposer.output_vocabulary), proposer)
        model, processor = load_writer(checkpoint)
        texts = (str(corpus.get_report(report_id)) for report_id in corpus.report_ids)
        return cls(checkpoint, model, processor, Proposer(texts, processor))

    def generate(
        self, radiograph: Radiograph, requests: Mapping[int, GenerationRequest], settings: Settings
    ) -> DeltaStream:
        aborted: set[int] = set()
        return DeltaStream(self._generate_steps(radiograph, requests, settings, aborted), aborted.add)

    def _generate_steps(
        self,
        radiograph: Radiograph,
        requests: Mapping[int, GenerationRequest],
        settings: Settings,
        aborted: Container[int],
    ) -> Steps:
        image = self._checkpoint.prepare_image(radiograph)
        prompts = {index: request.prompt for index, request in requests.items()}
        checkers = {index: DraftChecker(request.cue, request.prefix) for index, request in requests.items()}
        with all_cores(), self._tokenizer_lock:
            image_input, sequences = create_sequences(
                self._model, self._processor, image, prompts, settings.seed, settings.temperature, self._min_p
            )
            for index, sequence in sequences.items():
                sequence.tokens += self._processor.tokenizer.encode(requests[index].prefix, add_special_tokens=False)
        max_tokens = settings.max_tokens or self._checkpoint.max_tokens
        with guard_memory():
            for token_counts in self._decoder.decode(image_input, sequences, max_tokens, aborted):
                yield [self._check_sequence(i, sequences[i], checkers[i], count) for i, count in token_counts.items()]

    def _check_sequence(self, index: int, sequence: DecodeSequence, checker: DraftChecker, count: int) -> TextDelta:
        """The delta for `count` new tokens. A rejected sentence is resampled up to `MAX_RESAMPLES` times."""
        text = self._detokenize(sequence.tokens)[len(checker.accepted) + len(checker.pending) :]
        delta = checker.check_delta(TextDelta(index, text, count, _STATUSES[sequence.finish_reason]))
        attempt = 0 if delta.text else sequence.sampler.attempt
        if delta.rejected and attempt < MAX_RESAMPLES:
            self._rewind_sequence(sequence, checker, attempt + 1)
        elif delta.rejected:
            sequence.finish_reason = FinishReason.LENGTH
            return delta
        elif attempt != sequence.sampler.attempt:
            # The tokens after a resampled sentence get the first attempt's noise, as they would in `Drafter.finish`.
            self._rewind_sequence(sequence, checker, attempt)
        return replace(delta, end=_STATUSES[sequence.finish_reason], error=None)

    def _rewind_sequence(self, sequence: DecodeSequence, checker: DraftChecker, attempt: int) -> None:
        """Delete the tokens after the accepted text."""
        tokens = sequence.tokens
        length = bisect_left(range(len(tokens)), len(checker.accepted), key=lambda n: len(self._detokenize(tokens[:n])))
        del tokens[length:]
        sequence.finish_reason, sequence.sampler, checker.pending = None, replace(sequence.sampler, attempt=attempt), ""

    def _detokenize(self, tokens: list[int]) -> str:
        """An incomplete UTF-8 sequence at the end is omitted."""
        with self._tokenizer_lock:
            return self._processor.tokenizer.backend_tokenizer.decode(tokens).rstrip("\N{REPLACEMENT CHARACTER}")
