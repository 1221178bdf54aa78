"""Models that take waveforms, such as wav2vec 2.0, through PyTorch and Transformers."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from skae._utils.typing import Array
from skae.audio._io.load import RATE
from skae.audio._pretrained.checkpoint import Checkpoint


class WaveformEncoder:
    """The first `depth` layers, with the same methods as `WhisperEncoder`."""

    #: PyTorch has threads of its own.
    wants_threads = False

    def __init__(self, checkpoint: Checkpoint, depth: int) -> None:
        require_extra(checkpoint.model)
        import torch
        from transformers import AutoFeatureExtractor, AutoModel, logging

        checkpoint.fetch(depth)
        folder = checkpoint.folder()
        options = {"local_files_only": True, "trust_remote_code": False}
        self._prepare = AutoFeatureExtractor.from_pretrained(folder, **options)
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()  # or it lists every tensor that is left out on purpose
        try:
            self._model, loading = AutoModel.from_pretrained(
                folder,
                # One more layer stays, since some models normalise the last state that they return.
                num_hidden_layers=min(depth + 1, checkpoint.architecture().depth),
                use_safetensors=True,
                dtype=torch.float32,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
                **options,
            )
        finally:
            logging.set_verbosity(verbosity)
        # Transformers fills these with random numbers. The mask's vector serves only in training.
        lacking = {*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])}
        if lacking := lacking - {"masked_spec_embed"}:
            raise ValueError(
                f"The weights of model {checkpoint.model!r} lack {len(lacking)} of the tensors "
                f"that its config describes, such as {min(lacking)}."
            )

    def average(self, samples: Array, weigh: Callable[[int], Array]) -> tuple[Array, float]:
        import torch

        inputs = self._prepare(samples, sampling_rate=RATE, return_tensors="pt").input_values
        with torch.inference_mode():
            found = self._model(inputs, output_hidden_states=True).hidden_states
        states = np.vstack([state.numpy() for state in found])
        weights = weigh(states.shape[1])
        return weights @ states / weights.sum(), weights.sum()


def require_extra(model: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ImportError(
            f'model {model!r} is no Whisper, so it needs the "embedding" extra: in skae\'s '
            'folder, run pip install ".[embedding]"'
        )
