"""For thesis_real.ipynb: the thesis's generator without its instance norm."""

from torch import nn

from reflectfast.training.models.deblurgan import DeblurGenerator


class Unnormalized(DeblurGenerator):
    "The generator of `thesis-long`, whose features keep their own mean and scale."

    def __init__(self) -> None:
        super().__init__("mobilenetv3_large_100.ra_in1k", widths=(32, 64, 64, 64, 64), identity_start=True)
        for block in (*self.top_down, *self.smooth):
            block.set_submodule("1", nn.Identity())
