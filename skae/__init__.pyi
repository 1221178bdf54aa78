from . import audio as audio
from . import datasets as datasets
from . import evaluation as evaluation
from . import matlab as matlab
from . import plotting as plotting
from ._autoencoder import SparseAutoencoder as SparseAutoencoder
from ._classifier import StackedAutoencoderClassifier as StackedAutoencoderClassifier
from ._network import Layer as Layer
from ._persistence import load as load
from ._persistence import save as save
from ._regressor import StackedAutoencoderRegressor as StackedAutoencoderRegressor
from ._speaker_scaler import SpeakerScaler as SpeakerScaler
from ._speech_pipeline import make_speech_model as make_speech_model
from ._stacked import StackedAutoencoder as StackedAutoencoder
from ._two_stage import TwoStageClassifier as TwoStageClassifier

__version__: str
