"""What torch's functions mean for dataflow, by name."""

import functools
from typing import Any

from gradviz.data.finding import Kind


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: They read no values, or only to print or to branch.
_IGNORED = names("""
    size dim ndimension numel nelement stride storage_offset element_size data_ptr get_device storage
    is_floating_point is_complex is_contiguous is_inference is_pinned is_shared is_conj is_neg share_memory_
    __len__ __repr__ __format__ __bool__ __hash__ __dir__ __contains__ __reduce_ex__ __setstate__
    _is_view _use_count _has_compatible_shallow_copy_type
""")
_TENSOR_PROPERTIES = names("data grad T mT H mH real imag")
ESCAPES = names("item tolist numpy __array__ __float__ __int__ __index__ __complex__ __dlpack__ untyped_storage")
CONSTRUCTORS = names("tensor as_tensor asarray new_tensor new")
#: Only the shape, dtype or device of their first argument is used, or only that of the others.
SHAPE_OF_FIRST = names("""
    zeros_like ones_like empty_like full_like rand_like randn_like randint_like
    new_zeros new_ones new_empty new_full new_tensor new_empty_strided new
""")
SHAPE_OF_REST = names("to type_as view_as expand_as reshape_as")
READS_A_SHAPE = SHAPE_OF_FIRST | SHAPE_OF_REST | {"broadcast_tensors"}
#: They replace all that their first argument held.
OVERWRITES = names("copy_ fill_ zero_ normal_ uniform_ random_ exponential_ kaiming_uniform_ constant_")
STEP_FUNCTIONS = names("round floor ceil trunc sign sgn")
PRODUCTS = names("mul mul_ matmul __rmatmul__ mm bmm mv dot einsum linear conv1d conv2d conv3d")
#: Their slope is infinite or undefined at some finite input.
SINGULAR = names("sqrt rsqrt log log2 log10 log1p pow div __rdiv__ reciprocal acos asin acosh atanh atan2 std")
#: They hide or pick elements by a mask.
MASKING = names("masked_fill masked_fill_ where masked_select __setitem__ triu tril triu_ tril_")
#: They pick rows by an index or a mask.
PICKING = names("__getitem__ index_select gather masked_select take_along_dim")
#: A penalty on the size of a tensor is made of these.
SIZES = names("pow square mul abs sum mean norm view reshape flatten")
#: Each of their results is a view of one argument, and takes only its shape from the others.
EACH_ALONE = names("broadcast_tensors meshgrid atleast_1d atleast_2d atleast_3d")
CLAMPS = names("clamp clamp_max clamp_min")
SUMS = names("add add_ cat stack")
ADDITIONS = names("add add_ sub sub_ __rsub__")
#: With one number that comes from weights, they only scale it or hand it on.
WEIGHTINGS = names("mul mul_ div div_ neg mean sum to float clone squeeze view reshape")
SOFTMAXES = names("softmax log_softmax")
NEGATIONS = names("neg __rsub__")
NORMALISERS = names("softmax log_softmax log normalize sigmoid log_sigmoid div norm")
_DIFFERENCES = names("sub sub_ __rsub__ dist cdist pairwise_distance cosine_similarity")
#: They hand numbers on unchanged.
COPYING = names(".data .data= detach clone copy_ Parameter __deepcopy__ __getitem__ __setitem__ to alias")
SAMPLERS = names("bernoulli bernoulli_ normal poisson multinomial binomial")
DRAWING = SAMPLERS | names("""
    dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout gumbel_softmax
    rand randn randint randperm rand_like randn_like randint_like normal_ uniform_ random_ exponential_
""")
CASTS = names("long int short byte char bool to type type_as float double half")
TRANSPOSING_WRITES = names("transpose_ t_ swapaxes_ swapdims_")
LAYOUT_WRITES = TRANSPOSING_WRITES | names("squeeze_ unsqueeze_")
CUTS: dict[str, Kind] = {
    "detach": "detach",
    "detach_": "detach",
    ".data": "detach",
    "_values": "detach",
    "__deepcopy__": "rewrap",
    "tensor": "rewrap",
    "new_tensor": "rewrap",
    "nested_tensor": "rewrap",
}
#: Autograd nodes that only rearrange or copy elements, without the `Backward0` ending.
LAYOUT_NODES = names("""
    Transpose T Permute View UnsafeView Reshape ReshapeAlias Alias Clone ToCopy AsStrided
    Slice Select Squeeze Unsqueeze Split SplitWithSizes Unbind
""")
RESHAPING_NODES = names("TBackward0 TransposeBackward0 PermuteBackward0 UnsafeViewBackward0 ViewBackward0")


#: torch has several names for these. The record has one, so that no rule can tell them apart.
_SYNONYMS = {
    synonym: name
    for name, synonyms in {
        "add": "__radd__", "sub": "subtract", "sub_": "subtract_", "mul": "multiply __rmul__", "mul_": "multiply_",
        "div": "divide true_divide", "div_": "divide_ true_divide_", "neg": "negative", "abs": "absolute",
        "clamp": "clip", "clamp_": "clip_", "cat": "concat concatenate", "trunc": "fix", "round": "special_round",
        "sigmoid": "special_expit", "softmax": "special_softmax", "log_softmax": "special_log_softmax",
        "logsumexp": "special_logsumexp", "log1p": "special_log1p", "pow": "float_power",
        "matmul": "linalg_matmul __matmul__", "norm": "linalg_norm linalg_vector_norm", "flatten": "ravel",
        "transpose": "swapaxes swapdims", "permute": "movedim moveaxis",
    }.items()
    for synonym in synonyms.split()
}  # fmt: skip


@functools.lru_cache(maxsize=2048)
def name_of(func: Any) -> str:
    """`add`, or `.data` for reading a property and `.data=` for setting it."""
    name = str(getattr(func, "__name__", type(func).__name__))
    if name in ("__get__", "__set__", "__delete__"):
        descriptor = func.__self__
        attribute = getattr(descriptor, "__name__", None) or getattr(descriptor.fget, "__name__", "")
        return f".{attribute}" if name == "__get__" else f".{attribute}="
    name = name.partition(".")[0]
    return _SYNONYMS.get(name, name)


@functools.lru_cache(maxsize=2048)
def is_ignored(name: str) -> bool:
    return name in _IGNORED or (name[0] == "." and name[-1] != "=" and name[1:] not in _TENSOR_PROPERTIES)


@functools.lru_cache(maxsize=2048)
def writes_first_argument(name: str) -> bool:
    """Version counters miss writes to inference tensors and by fused kernels, so the name counts too."""
    return name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))


def is_loss(name: str) -> bool:
    return name.endswith(("_loss", "cross_entropy", "cross_entropy_with_logits", "kl_div"))


def compares(name: str) -> bool:
    """Whether the op measures how far apart its arguments are."""
    return name in _DIFFERENCES or is_loss(name)


def node_family(name: str) -> str:
    """`Addmm` for `AddmmBackward0`."""
    return name.partition("Backward")[0]
