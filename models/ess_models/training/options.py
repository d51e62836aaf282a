"""What a user may choose about training. Light enough for the command line to import."""

from dataclasses import dataclass

from ess_models.errors import InputError

METHODS = ("auto", "regions", "pca-svm", "vote", "naive-bayes", "reject-svm", "reject-ensemble")
PREPROCESSING = ("auto", "ratio", "log", "snv")
MAX_REJECT_RATE = 0.9


@dataclass(frozen=True)
class TrainOptions:
    method: str = "auto"
    preprocess: str = "auto"
    reject_rate: float = 0.2
    seed: int = 0
    augment: bool = True  # also train on reflectance as it would come from a noisy instrument

    def __post_init__(self) -> None:
        for option, name, known in (
            ("--method", self.method, METHODS),
            ("--preprocess", self.preprocess, PREPROCESSING),
        ):
            if name not in known:
                raise InputError(f"{option} {name!r} is unknown. Choose from {', '.join(known)}.")
        if not 0 <= self.reject_rate <= MAX_REJECT_RATE:
            raise InputError(
                f"--reject-rate {self.reject_rate:g} is out of range. Give a fraction from 0 to "
                f"{MAX_REJECT_RATE}, such as 0.2 for 20%."
            )
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed {self.seed} is out of range. Give 0 to {2**32 - 1}.")
