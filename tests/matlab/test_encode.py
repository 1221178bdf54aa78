import numpy as np
import pytest
from numpy.testing import assert_allclose

from skae.matlab import encode, train_autoencoder


@pytest.mark.parametrize("shape", [(4, 4), (3, 5), (3, 2, 3)])
def test_a_single_image_gets_the_code_that_it_has_in_a_stack(shape):
    images = np.random.default_rng(0).random((12, *shape))
    autoencoder = train_autoencoder(images, 3, MaxEpochs=200, random_state=0)
    expected = encode(autoencoder, images)[2:3]
    for one in (images[2], images[2].tolist(), images[2:3], images[2].ravel(order="F")):
        assert_allclose(encode(autoencoder, one), expected, rtol=1e-6)
    with pytest.raises(ValueError, match="features"):
        encode(autoencoder, images[2, :2])
