"""Every threshold by which a rule tells a fault from a sound run, with its reason."""

# Runs

#: Fewer passes or steps than this are someone trying a model out.
A_LOOP = 3
#: A loss has stalled if, after this many steps,
STEPS_TO_STALL = 8
#: it is still at this share of where it began.
STALLED = 0.85
#: A loss at this share of its start has converged, and excuses weights that stand still.
CONVERGED = 0.01
#: So many passes with no update, or models with one step each, are more than a try.
MANY_PASSES = 10

# Gradients that stop

#: A gradient has stopped if it is missing for this many steps, and for twice as long as ever before.
STOPPED_AFTER = 2
#: One that comes in one of this many steps is too rare for updates that take turns.
RARE = 15

# Steps

#: In a run that was cut short, another model's optimizer may yet have its turn within this many passes,
LONGEST_TURN = 12
#: and up to this many passes may be gathered for one step.
LONG_ACCUMULATION = 130
#: A partial last batch is cleared unused in sound loops, but not this share of all passes.
MOSTLY_WASTED = 0.4
#: A clip's limit within this factor of a GradScaler's was chosen with the scaler in mind.
CLIP_BELOW_SCALE = 100
#: Growth of the loss that shows an update by hand to go uphill.
RISEN_BY_HAND = 1.5
#: For this many steps, a warm-up or a wrapper may leave the weights as they are.
A_WARM_UP = 10
#: A rate has died if it is below this share of its highest
DEAD_RATE = 1e-4
#: for this share of the run. A schedule that ends at 0 gets there later.
MUCH_OF_THE_RUN = 0.4
#: float32 rounds at 6e-8 of a number, so a step of this share of the weight is mostly rounding.
TINY_STEP = 3e-7
#: Above this rate, tiny steps come from a tiny gradient, which is no fault of the optimizer's.
TINY_RATE = 1e-6
#: A 16-bit tensor is stuck if each step leaves this share of its numbers as they are.
STUCK = 0.9
#: A norm's weights near 1 get stuck in sound runs, but not this share of all tensors.
MANY_STUCK = 0.1
#: A weight has stopped if it is unchanged for this many passes
STILL_PASSES = 70
#: and for this share of them all.
STILL_SHARE = 0.2
#: Below this share of its first size, a gradient may be too small to move a weight.
SETTLED = 1e-3

# The loss

#: What is left of a float32 sum that is zero on paper, beside its parts.
ROUNDING = 1e-6
#: An eps lifts the logarithm of a probability above 0, but not this far.
ABOVE_A_LOGARITHM = 1e-3
#: A term is constant if it keeps its value for this many steps
CONSTANT_STEPS = 5
#: while another changes by this share.
VARIES = 1e-3

# The size of the gradient

#: A path through fewer layers than this follows a residual stream, or the model is shallow.
MIN_LAYERS = 5
#: A model may run on this many batches for one loss. A weight with more uses is recurrent.
MAX_USES = 3
#: A change of size is gradual if the typical layer brings this factor.
EACH_LAYER = 1.3
#: Shrinking through the layers that is a fault: if the loss has stalled and the first layer is slow,
SHRUNK_AND_STALLED = 1e-3
#: if one of the two holds,
SHRUNK = 1e-5
#: and before any step. Adam makes up for all that is above its eps.
SHRUNK_UNTRAINED = 1e-7
#: Growth through the layers that is a fault: if the loss does not fall,
GROWN_AND_STALLED = 1e3
#: and in any case.
GROWN = 1e6
#: A layer that changes by less than this share of its size in a step does not learn.
SLOW = 1e-4
#: A step of this many times a layer's size leaves nothing of it.
WRECKING = 100
#: The factor of a single op that is a fault, either way.
EXTREME = 1e4

# Divergence

#: Growth of the loss that is divergence: when the gradient grows with it,
BLOWN_UP = 1e4
#: when an overflow follows,
BEFORE_OVERFLOW = 100
#: and when the steps are wild or the growth is steady.
RISEN = 5
#: A step is wild if it changes the weights by this share of their size.
WILD = 0.5
#: Below this share, it can do no harm.
NOTICEABLE = 1e-3
#: Growth is steady if it goes on for this many steps
STEADY_STEPS = 5
#: by this factor each.
STEADY_GROWTH = 1.05
#: Growth of the gradient, or of the rate, that tells divergence from a loss that began near 0.
STEEPER = 10

# Whether it learns

#: Sound runs of up to 28 steps were often no better than a constant, so shorter ones than this are not judged.
LONG_ENOUGH = 40
#: A loss with no targets runs off if it ends this many times its first size below 0. Sound ones cross 0 too.
#: The first is a doubt, and the second a fault.
RUNS_OFF, RUNS_FAR_OFF = 10, 40
#: A run has learned if its last steps are below this share of the best constant's loss.
BEATS_A_CONSTANT = 0.95
#: Above this share it has learned so little that one answer for all, a blow-up or a dead layer is a failure too.
HARDLY_BEATS = 0.7
#: Chance may hide a gain of up to this share of that loss before a run is too noisy to judge.
NOISE = 0.2
#: A loss keeps its pace if its slowest quarter falls at this share of its fastest's speed.
KEEPS_ITS_PACE = 0.8
#: A loss has climbed back if it has lost this share of its fall.
CLIMBED_BACK = 0.25
#: If the best constant's loss changes by this factor, the task has changed, and the loss may rise with it.
ANOTHER_TASK = 1.3
#: A loss has blown up at this many times its start.
PEAK = 3
#: It takes this many labels of other classes to say that a model gives one answer for all.
OTHER_LABELS = 3

# Why it does not

#: Sound steps change the weights by a thousandth to a hundredth. This share is too much step after step,
LARGE_STEPS = 0.1
#: this one is enough to keep a loss swinging above the constant's,
SWINGING_STEPS = 0.01
#: by this factor.
WELL_ABOVE = 1.25
#: A step of this many times a layer's size wipes out its first weights.
WIPING = 1.25
#: Fewer numbers than this may start near 0 by chance, so that any step is a large share of them.
A_LAYER = 64
#: Steps below this share are slow, where the loss is still falling.
SLOW_STEPS = 1.5e-3
#: Steps that have shrunk to this share of the first ones are slow because a minimum is near.
SETTLING = 0.4
#: If all steps together are below this share of the weights, nothing could be learned.
SHORT_WAY = 0.01
#: Weights that have grown by this share of all their steps have gone one way. 40 random steps give 0.16.
STRAIGHT = 0.4
#: Weights have shrunk at the first share of their size, and are wiped out at the second.
DECAYED, WIPED_OUT = 0.7, 0.1
#: Steps that take this share of their length off the weights' norm are mostly weight decay.
TOWARDS_ZERO = 0.7
#: A smaller decay is usual, and wins only where the data teach nothing.
STRONG_DECAY = 0.05
#: A layer with this share of dead or saturated units passes next to nothing on.
MOSTLY_DEAD = 0.9
#: Beside such a layer, a loss above this share of the best constant's is worth a doubt.
FAR_FROM_DONE = 0.35
#: Below this share, a run has little left to gain from its last steps.
NEARLY_DONE = 0.05
#: Layers start with weights for inputs of about size 1. These are too far from it.
HUGE_INPUTS, TINY_INPUTS = 30, 0.01
#: Targets of this size take more steps to reach than a run has.
HUGE_TARGETS = 100
#: A class with this share of the labels swamps the others.
SWAMPS = 0.85
#: A penalty of this many times the rest of the loss can be lowered most by ignoring the input.
OUTWEIGHS = 10
#: A correlation of this many standard errors is no chance.
BEYOND_CHANCE = 3
#: First weights are too large if the loss starts at this many times a constant's, and the last layer's output is
#: above the first spread. They are too small if it is below the second.
HUGE_START, LOUD_SIGNAL, NO_SIGNAL = 30, 10, 1e-6
#: Examples have stopped differing where they do by less than this share of their size.
ALIKE = 1e-4

# Labels and inputs

#: Facts about the data need this many steps, and this many batches that were looked at.
SOME_STEPS, SOME_BATCHES = 10, 6
#: Batches of this many labels are seldom of one class by chance, unless that class has this share of all.
A_BATCH, COMMON_CLASS = 4, 0.7
#: The data is sorted if this share of its batches is of one class.
MOSTLY_ONE_CLASS = 0.7
#: With one target throughout, the loss stays below this share of its start. A rare class would bring it back.
NO_SURPRISE = 0.1
#: Targets are an input at some shift if they agree in this share of places.
AGREES = 0.98
#: This share of targets beyond what the model can output is no rare outlier.
OUT_OF_REACH = 0.15
#: Classes with this share of the labels in use would have turned up in training, with this many labels for each class.
UNSEEN_CLASSES, LABELS_PER_CLASS = 0.15, 10
#: Inputs in use have shifted at this Wasserstein distance, in deviations of the training inputs. Augmentation is less.
SHIFTED = 0.5
#: Fewer examples than this differ by more among themselves, so for them it takes this distance, or this factor.
MANY_EXAMPLES, SHIFTED_FAR, RESCALED = 16, 2.5, 10
#: Inputs with fewer numbers than this are also given as a grid, to draw the model's function.
MANY_FEATURES = 16
#: The same input this many times over is a sample of the model's uncertainty, as in Monte-Carlo dropout.
REPEATS = 4
#: Two samples of 64 unrelated weights nearly always have a cosine below the first, and never above the second.
UNRELATED, RELATED = 0.45, 0.7
#: This share of answers that are right, or of ids that are in order, leaves only exceptions.
NEARLY_ALL = 0.85
#: More of an output than this is not NaN because of a few rows of padding.
MOSTLY_NAN = 0.75
#: A classifier that is right less often than this is of no use.
MOSTLY_WRONG = 0.5
#: Overfitting leaves a classifier more than this share of its lead over chance in training.
KEPT_IN_USE = 0.4
#: Classes are only numbered anew if, with that undone, the answers keep this share of their score in training.
RENUMBERED = 0.85
#: On data like its own, a model that is this often right in training keeps this share of its margin between classes.
#: Those that had memorised random labels kept at most 0.35.
FITTED, AS_SURE = 0.93, 0.6
#: Counts of tokens that differ in this share, beyond what two samples of training do, are of another vocabulary.
OTHER_TOKENS = 0.25
#: A batch norm's statistics do not fit if its input's mean is a deviation off, or its variance by a factor of e.
#: Single examples of a sound model come up to the second.
MISFIT, FAR_MISFIT = 1, 3
#: Answers in use are as good as in training if the shares that are right differ by less than this.
AS_GOOD = 0.03
