import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from skae.matlab import encode, stack, train, train_autoencoder, train_softmax_layer


@pytest.fixture
def abalone(real_data):
    table = pd.read_csv(real_data / "abalone.csv")
    return np.column_stack([table["sex"].map({"F": 0, "I": 1, "M": 2}), table.iloc[:, 1:8]])


def test_abalone_gives_mathworks_published_errors(abalone):
    defaults = train_autoencoder(abalone, random_state=0)
    linear = train_autoencoder(
        abalone, 4, MaxEpochs=400, DecoderTransferFunction="purelin", random_state=0
    )
    assert defaults.reconstruction_error(abalone).mean() == pytest.approx(0.0167, rel=0.03)
    assert linear.reconstruction_error(abalone).mean() == pytest.approx(0.0045, rel=0.1)


def test_it_is_only_a_translation(wine):
    options = {"maxepochs": 50.0, "SCALEDATA": 1, "EncoderTransferFunction": "SatLin"}
    model = train_autoencoder(wine[0], 3, random_state=0, **options)
    assert (model.max_iter, model.activation, model.decoder_activation) == (
        50,
        "satlin",
        "logistic",
    )
    assert_array_equal(clone(model).fit(wine[0]).components_, model.components_)
    error = model.reconstruction_error(wine[0]).mean() * 13 / 2  # in the data's own units
    assert model.loss_history_["error"][-1] == pytest.approx(error, rel=1e-4)


def test_images_are_flattened_by_column(digits):
    images = digits[0][:50].reshape(-1, 8, 8)
    model = train_autoencoder(images, 2, MaxEpochs=30)
    assert_array_equal(model.scaler_.center, images.min(axis=0).T.ravel())


@pytest.mark.parametrize(
    "option",
    [
        {"MaxEpoch": 5},
        {"SparsityProportion": 2},
        {"ScaleData": "no"},
        {"DecoderTransferFunction": "tansig"},
    ],
)
def test_errors_use_matlabs_names(wine, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        train_autoencoder(wine[0], **option)


def test_images_and_one_hot_targets_go_all_the_way(digits):
    images, y = digits[0][:200].reshape(-1, 8, 8) / 16, digits[1][:200]
    X, T = np.array([image.T.ravel() for image in images]), np.eye(10)[y]
    autoencoder = train_autoencoder(images, 6, MaxEpochs=30, ScaleData=False, random_state=0)
    assert_array_equal(codes := encode(autoencoder, images), autoencoder.transform(X))
    net = stack(autoencoder, train_softmax_layer(codes, T, MaxEpochs=30))
    before = net.set_params(fine_tune_iter=30).predict_proba(X)
    tuned = train(net, images, T)
    assert_array_equal(net.predict_proba(X), before)
    assert tuned.score(X, T) == np.mean(tuned.predict(X) == y) > net.score(X, T)
    assert_array_equal(net.fit(X, y).predict_proba(X), tuned.predict_proba(X))
    assert net.has_seen(X).all()
    with pytest.raises(ValueError, match="in MATLAB it is transposed"):
        net.fit(X, T.T)
    with pytest.raises(ValueError, match="11 columns, but there are 10 classes"):
        net.fit(X, np.eye(11)[y])


def test_stack_then_train(digits):
    X, y = digits[0][:400] / 16, digits[1][:400]
    first = train_autoencoder(X, 20, MaxEpochs=50, ScaleData=False, random_state=0)
    second = train_autoencoder(
        codes := first.transform(X), 4, MaxEpochs=50, L2WeightRegularization=1e-5, random_state=0
    )
    softmax = train_softmax_layer(deep := second.transform(codes), np.eye(10)[y], MaxEpochs=50)
    assert_allclose(stack(first, second).transform(X), deep)
    network = stack(first, second, softmax)
    assert_allclose(network.predict_proba(X), softmax.predict_proba(deep), atol=1e-9)
    assert network.score(X, y) < network.set_params(fine_tune_iter=100).fit(X, y).score(X, y)
    assert_array_equal(first.transform(X), codes)
    with pytest.raises(ValueError, match="Model 1 gives 20 codes, but model 2 takes 4"):
        stack(first, softmax)


@pytest.mark.parametrize("size", [{"hiddenSize": 3}, {"hidden_size": 3.0}])
def test_the_size_as_matlab_writes_it(wine, size):
    assert len(train_autoencoder(wine[0], MaxEpochs=50, random_state=0, **size).components_) == 3
    with pytest.raises(ValueError, match="hiddenSize is given twice"):
        train_autoencoder(wine[0], 3, hiddenSize=4)


@pytest.mark.filterwarnings("ignore:The classifier.s network has collapsed")  # the softmax alone
def test_a_stack_learns_although_a_layer_has_collapsed(wine):
    X, y = wine
    options = {"DecoderTransferFunction": "purelin", "MaxEpochs": 100, "random_state": 2}
    first = train_autoencoder(X, 10, **options)
    codes = encode(first, X)
    with pytest.warns(ConvergenceWarning, match="learned nothing"):
        second = train_autoencoder(codes, 10, ScaleData=False, L2WeightRegularization=1, **options)
    assert np.ptp(deep := encode(second, codes), axis=0).max() < 1e-4
    assert train(stack(first, second, train_softmax_layer(deep, y)), X, y).score(X, y) > 0.95


def test_soft_targets_are_learnt():
    X, T = np.eye(3), np.array([[0.7, 0.2, 0.1], [0.1, 0.5, 0.4], [0.2, 0.2, 0.6]])
    assert_allclose(train_softmax_layer(X, T).predict_proba(X), T, atol=1e-3)
    codes = encode(autoencoder := train_autoencoder(X, 4, MaxEpochs=20, random_state=0), X)
    net = stack(autoencoder, train_softmax_layer(codes, T[::-1], MaxEpochs=20))
    assert_allclose(train(net, X, T).predict_proba(X), T, atol=0.01)
    with pytest.raises(ValueError, match="T must hold probabilities"):
        train(net, X, -T)


def test_a_stack_of_autoencoders_is_fine_tuned_for_its_epochs(digits):
    X, options = digits[0][:200] / 16, {"MaxEpochs": 30, "ScaleData": False, "random_state": 0}
    first = train_autoencoder(X, 12, **options)
    net = stack(first, train_autoencoder(encode(first, X), 4, **options))
    tuned = train(net, X, X, epochs=40.0)
    assert len(tuned.loss_history_["fine-tuning"]["total"]) == 41
    assert -tuned.score(X) < 0.7 * -net.score(X)
    with pytest.raises(ValueError, match="T must be X"):
        train(net, X, 2 * X)
