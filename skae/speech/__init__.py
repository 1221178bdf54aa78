"""Where recordings and models meet: the default model, speakers and two stages."""

from skae.speech._denoised import MOST_COPIED as MOST_COPIED
from skae.speech._denoised import DenoisedFeatures
from skae.speech._fit import check_takes_unlabelled as check_takes_unlabelled
from skae.speech._fit import fit_steps as fit_steps
from skae.speech._fit import fit_with_unlabelled
from skae.speech._label import label_recordings
from skae.speech._label import predict_rows as predict_rows
from skae.speech._listen import listen_for as listen_for
from skae.speech._listen import transformers_of as transformers_of
from skae.speech._model import make_speech_model
from skae.speech._speaker_scaler import SpeakerScaler
from skae.speech._two_stage import TwoStageClassifier

__all__ = [
    "DenoisedFeatures",
    "SpeakerScaler",
    "TwoStageClassifier",
    "fit_with_unlabelled",
    "label_recordings",
    "make_speech_model",
]
