from .ops import *
from .wgan import WGAN_GP
