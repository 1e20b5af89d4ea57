"""A linear combination of experts as a Keras layer. Importing this loads TensorFlow."""

from typing import Any

from .backend import keras


@keras.saving.register_keras_serializable("krogh_helpers")
class Combination(keras.layers.Layer):
    """Map experts' outputs (samples, members) to their combination (samples, 1).

    It starts as the plain mean. Trained on squared error, it reaches the weights of
    `linear_combination` with the same two options.

    Examples
    --------
    >>> layer = Combination()
    >>> layer(keras.ops.array([[1.0, 3.0]])).numpy()
    array([[2.]], dtype=float32)
    """

    def __init__(
        self, intercept: bool = False, sum_to_one: bool = False, **options: Any
    ) -> None:
        super().__init__(**options)
        self.intercept, self.sum_to_one = intercept, sum_to_one

    def build(self, input_shape: tuple[int, ...]) -> None:
        members = input_shape[-1]
        self.kernel = self.add_weight(
            (members,), keras.initializers.Constant(1 / members)
        )
        self.constant = self.add_weight((), "zeros", trainable=self.intercept)

    def member_weights(self) -> Any:
        """The weight of each expert."""
        if not self.sum_to_one:
            return self.kernel + 0
        return self.kernel + (1 - keras.ops.sum(self.kernel)) / self.kernel.shape[0]

    def call(self, experts: Any) -> Any:
        weighted = experts * self.member_weights()
        return keras.ops.sum(weighted, axis=-1, keepdims=True) + self.constant
