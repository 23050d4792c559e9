"""Does the vote help? python sweep_liquids.py TRAINING HELD_OUT PICTURE.png [default|paper]"""

import sys

from matplotlib.figure import Figure

import dlsm_live

training, held_out, picture, *name = sys.argv[1:]
recipe = dlsm_live.Recipe.named(name[0] if name else "paper")
counts, errors = [1, 3, 5, 9], []  # odd, so that two classes cannot tie
for count in counts:
    model = dlsm_live.train(training, recipe.replace(liquids=count), seed=1)
    errors.append(100 * (1 - dlsm_live.evaluate(held_out, model).mean_recall))
    print(f"{count} liquids: {errors[-1]:.1f}% of windows wrong")

figure = Figure(layout="constrained")
axes = figure.subplots()
axes.plot(counts, errors, marker="o", clip_on=False)
axes.set(xlabel="liquids", ylabel="windows wrong, %", xticks=counts, ylim=(0, None))
figure.savefig(picture)
