from . import audio as audio
from . import datasets as datasets
from . import evaluation as evaluation
from . import matlab as matlab
from . import plotting as plotting
from . import report as report
from . import speech as speech
from . import study as study
from ._network.layers import Layer as Layer
from .autoencoders import AutoencoderOutlierDetector as AutoencoderOutlierDetector
from .autoencoders import SparseAutoencoder as SparseAutoencoder
from .autoencoders import StackedAutoencoder as StackedAutoencoder
from .autoencoders import StackedAutoencoderClassifier as StackedAutoencoderClassifier
from .autoencoders import StackedAutoencoderRegressor as StackedAutoencoderRegressor
from .linear import AdaptiveRidge as AdaptiveRidge
from .linear import ShrunkDiscriminant as ShrunkDiscriminant
from .persistence import find_heard as find_heard
from .persistence import load as load
from .persistence import save as save
from .speech import DenoisedFeatures as DenoisedFeatures
from .speech import SpeakerScaler as SpeakerScaler
from .speech import TwoStageClassifier as TwoStageClassifier
from .speech import fit_with_unlabelled as fit_with_unlabelled
from .speech import make_speech_model as make_speech_model

__version__: str
