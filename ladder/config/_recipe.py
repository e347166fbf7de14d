"""The settings of a recipe. Each is the flag `--num-epochs` and the key `num_epochs` alike.

The order of the settings names the folders of a grid, so new ones go at the end of a group.
"""

from dataclasses import dataclass

from ladder.config._options import OptionList, options_by_name
from ladder.config._setting import Group, Role, setting
from ladder.config._values import (
    ListOf,
    OneOf,
    boolean,
    class_share,
    learner,
    method,
    numbers,
    real,
    text,
    whole,
    words,
)

_SEED = whole(0, 2**32 - 1)


# fmt: off
@dataclass(frozen=True)
class NetworkSettings(Group):
    """The ladder's layers, noise and decoders."""

    heading, role = "model", Role.RECIPE

    encoder_layers: tuple[str, ...] = setting((), words,
        "layers above the input, such as 1000-500-10: N, fc:N, convv:F:K:S, convf:F:K:S, "
        "maxpool:S:K, globalmeanpool or wrn:DEPTH:WIDTH")
    act: tuple[str, ...] = setting(("relu",), words,
        "relu, leakyrelu, linear, sigmoid or softplus; one, or one per layer from the input")
    decoder_spec: tuple[str, ...] = setting(("sig",), words,
        "decoder type, such as gauss, or 0 for none; one, or one per layer from the input")
    denoising_cost_x: tuple[float, ...] = setting((0.0,), numbers,
        "weight of each layer's denoising cost, from the input")
    super_noise_std: float = setting(0.3, real(),
        "noise on the input")
    f_local_noise_std: tuple[float, ...] = setting((0.3,), numbers,
        "noise on the layers; one, or a list whose first entry is unused")
    zestbn: str = setting("bugfix", OneOf("bugfix", "no"),
        "no leaves reconstructions unnormalised in the denoising cost")
    top_c: bool = setting(True, boolean,
        "whether the softmax layer has a scale")
    option: tuple[str, ...] = setting((), OptionList(),
        "NAME=VALUE, a keyword for the method, a --plugin's layer or a named augmentation; several "
        "values of one name make a grid")

    @property
    def options(self) -> dict[str, str]:
        return options_by_name(self.option)


@dataclass(frozen=True)
class ScheduleSettings(Group):
    """The length of training, its rate and its batches."""

    heading, role = "schedule", Role.RECIPE

    num_epochs: int = setting(150, whole(1),
        "passes over the unlabelled rows")
    seed: int = setting(1, _SEED,
        "seeds the weights, the noise and the order of batches")
    lr: float = setting(0.002, real(positive=True),
        "the learning rate")
    lrate_decay: float = setting(0.67, real(1),
        "fraction of the epochs after which the rate falls linearly to 0")
    batch_size: int = setting(100, whole(2),
        "unlabelled rows in a batch, and labelled ones too")
    labeled_batch_size: int | None = setting(None, whole(2),
        "labelled rows in a batch, if not --batch-size")
    self_training: float = setting(0.0, real(1),
        "fraction of the epochs, at the end, in which the encoder learns its own answers on rows "
        "whose values drift between correlated inputs")
    optimizer: str = setting("adam", OneOf("adam", "sgd"),
        "adam, or sgd with Nesterov momentum 0.9")
    weight_decay: float = setting(0.0, real(),
        "add this multiple of each weight matrix and kernel to its gradient")
    lr_schedule: str = setting("linear", OneOf("linear", "cosine"),
        "linear follows --lrate-decay; cosine falls to a fifth of the rate, as FixMatch's does")

    @property
    def first_stage_epochs(self) -> int:
        """The epochs before self-training: at least one, unless it is to take them all."""
        whole_epochs = int(round(self.num_epochs * (1 - self.self_training), 6))
        return max(whole_epochs, int(self.self_training < 1))


@dataclass(frozen=True)
class MethodSettings(Group):
    """The semi-supervised method, the augmentations, and other additions to the paper's recipe."""

    heading, role = "beyond the paper", Role.RECIPE

    input_sparsity: float = setting(0.0, real(),
        "weight of a penalty that makes a fully connected first layer use few inputs")
    unit_norm: bool = setting(False, boolean,
        "rescale each unit's incoming weights to length 1 after every update")
    pseudo_labels: float = setting(0.0, real(),
        "weight of the cost that holds the corrupted encoder to the clean one's confident answers")
    propagation_rounds: int = setting(0, whole(0),
        "times in the run that labels are spread among nearest neighbours, and then trained on")
    shift: int = setting(0, whole(0),
        "move each training image by up to this many pixels")
    flip: bool = setting(False, boolean,
        "mirror half of the training images left to right")
    warp: float = setting(0.0, real(),
        "bend each training image smoothly, by about this many pixels")
    whiten_inputs: bool = setting(False, boolean,
        "whiten a table's features by the differences between neighbouring rows")
    method: str | None = setting(None, method,
        "how unlabelled rows are used: ladder (the default), supervised, pi, mean-teacher, vat, "
        "fixmatch, flexmatch, freematch, softmatch or comatch; NAME+ladder joins two")
    method_weight: float | None = setting(None, real(),
        "weight of the method's cost, if not its usual one")
    threshold: float | None = setting(None, real(1),
        "confidence that makes an answer a label in fixmatch, flexmatch or comatch, if not 0.95")
    vat_radius: float | None = setting(None, real(positive=True),
        "length of vat's change to an input, if not an eighth of the rows' spread")
    augment: str | None = setting(None, text,
        "a weak augmentation, after any --shift, --flip and --warp: jitter, or a --plugin's")
    strong_augment: str | None = setting(None, text,
        "randaugment, mask, swap or a --plugin's; by default the one for the examples' shape")

    @property
    def uses_ladder(self) -> bool:
        return "ladder" in (self.method or "ladder").split("+")

    @property
    def other_method(self) -> str | None:
        return None if self.method in (None, "ladder") else str(self.method).partition("+")[0]


@dataclass(frozen=True)
class ProcedureSettings(Group):
    """How many networks train, from which weights, and which weights are kept."""

    heading, role = "training", Role.RECIPE

    folds: int = setting(0, whole(0, 20),
        "fit each learner this many times with some labels held out, to weigh the learners and "
        "estimate the error; 0 holds none out")
    patience: int | None = setting(None, whole(1),
        "finish when the validation error has not improved for this many epochs")
    weights: str | None = setting(None, OneOf("last", "best", "average"),
        "which weights model.h5 holds: last, best on validation (the default with --patience), or "
        "their average over the recent steps")
    init_from: str | None = setting(None, text,
        "start from the weights in this checkpoint, or in the newest of this run folder")
    precision: str = setting("float32", OneOf("float32", "bfloat16", "float16"),
        "type of the products: float32, bfloat16 or float16")

    @property
    def needs_validation(self) -> bool:
        return bool(self.patience) or self.weights == "best"


@dataclass(frozen=True)
class RowSettings(Group):
    """Which rows train, carry labels and validate."""

    heading, role = "data", Role.RECIPE

    dataset: str = setting("mnist", text,
        "mnist, fashion-mnist, cifar10 or digits")
    dseed: int | None = setting(None, _SEED,
        "seeds the choice of rows, if not --seed; 0 does not shuffle")
    labeled_samples: int | None = setting(None, whole(1),
        "rows that keep their labels, equally many per class; by default all")
    unlabeled_samples: int | None = setting(None, whole(2),
        "training rows, labelled ones included; by default up to 50000, or all of --data")
    valid_set_size: int = setting(10000, whole(0),
        "most rows to validate on, from those left over; with --data, labelled rows to hold out")


@dataclass(frozen=True)
class PreprocessingSettings(Group):
    """The paper's treatment of CIFAR-10."""

    heading, role = "preprocessing", Role.RECIPE

    contrast_norm: float = setting(0.0, real(),
        "rescale each image to this length; 0 is off")
    whiten_zca: int = setting(0, whole(0),
        "whiten with this many components, the size of the input; 0 is off")


@dataclass(frozen=True)
class BlendSettings(Group):
    """Which learners are blended, how the blend is distilled, and how classes are weighted."""

    heading, role = "the blend", Role.RECIPE

    effort: str | None = setting(None, OneOf("quick", "normal", "best"),
        "time against accuracy, for the settings that --data chooses: quick, normal or best")
    learners: tuple[str, ...] = setting((), ListOf(learner),
        "kinds to blend: ladder, forest, boosting, linear, kernel, graph, learned-graph, mixture, "
        "bayes, propagation, or one that a --plugin registers")
    class_prior: tuple[str, ...] = setting((), ListOf(class_share),
        "each class's share of new rows, as in cat=9,dog=1, or auto to estimate them from the "
        "unlabelled rows; by default, its share of the labels unless those clearly differ")
    error_costs: tuple[str, ...] = setting((), ListOf(class_share),
        "how much worse it is to miss a row of some classes than of the others, as in fraud=20")
    min_recall: tuple[str, ...] = setting((), ListOf(class_share),
        "the share of a class's rows that predictions should find, as in fraud=0.9")
    teaching_rounds: int = setting(1, whole(1),
        "most rounds of distillation, each of --num-epochs, while the network trails the blend")
    learned_bins: int = setting(0, whole(0),
        "extra inputs that the distilled network gets for sharp thresholds in the blend's answers")

    @property
    def has_ladder(self) -> bool:
        return "ladder" in self.learners or not self.learners
# fmt: on
