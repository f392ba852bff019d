"""The example course on real PyTorch. uv installs that, so these are slow tests."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from grader.execute.environments.requirements import environment_for
from grader.files import read_tree, write_tree
from support import ROOT, by_student, grade, lesson, rows, scores, solved

pytestmark = pytest.mark.slow

COURSE = ROOT / "examples/networks"
HANDOUT = read_tree(COURSE / "assignments/network")
STUB = re.compile(r"# YOUR CODE HERE\n *raise NotImplementedError")

# affine, relu, dense and affine_backward, by way of writing them.
PLAIN = ["return x @ w + b", "return x.clamp(min=0)", "return relu(affine(x, w, b))"]
PLAIN += ["return slope @ w.T, x.T @ slope, slope.sum(0)"]
EINSUM = ["return torch.einsum('ni,io->no', x, w) + b", "return torch.where(x > 0, x, 0)"]
EINSUM += ["return (x @ w + b).relu()", "return [torch.einsum('no,io->ni', slope, w), x.t().mm(slope), sum(slope)]"]
LOOPS = ["return torch.stack([sum(value * line for value, line in zip(row, w)) + b for row in x])"]
LOOPS += ["return x * (x > 0)", "return torch.maximum(affine(x, w, b), torch.tensor(0.0))", PLAIN[3]]
NUMPY = ["return x.numpy().astype(float) @ w.numpy() + b.numpy()", "return (x + abs(x)) / 2", *PLAIN[2:]]

NETWORK = "model = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 2))\n"
PREDICT = "predicted = model(unlabelled).argmax(1)"
WHOLE = f"""{NETWORK}optimiser = torch.optim.Adam(model.parameters(), lr=0.03)
for _ in range(200):
    optimiser.zero_grad()
    nn.CrossEntropyLoss()(model(points), rings).backward()
    optimiser.step()
{PREDICT}"""
WORKERS = f"""{NETWORK}optimiser = torch.optim.Adam(model.parameters(), lr=0.03)
loader = DataLoader(TensorDataset(points, rings), batch_size=30, shuffle=True, num_workers=2, pin_memory=True)
for _ in range(15):
    for batch, labels in loader:
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(batch), labels).backward()
        optimiser.step()
{PREDICT}"""
BY_HAND = f"""{NETWORK}torch.set_num_threads(4)
for _ in range(1500):
    model.zero_grad()
    nn.functional.cross_entropy(model(points), rings).backward()
    with torch.no_grad():
        for each in model.parameters():
            each -= 0.3 * each.grad
torch.save(model.state_dict(), "model.pt")
model.load_state_dict(torch.load("model.pt"))
{PREDICT}.numpy()"""
ONE_OUTPUT = """device = "cuda" if torch.cuda.is_available() else "cpu"
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last, self.drop = nn.Linear(2, 64), nn.Linear(64, 1), nn.Dropout(0.1)
    def forward(self, x):
        return self.last(self.drop(self.first(x).relu()))
model = Net().to(device)
optimiser = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.9)
for _ in range(300):
    optimiser.zero_grad()
    nn.BCEWithLogitsLoss()(model(points)[:, 0], rings.float()).backward()
    optimiser.step()
model.eval()
predicted = (torch.sigmoid(model(unlabelled)) > 0.5).int()"""
PERSISTENT = WORKERS.replace("pin_memory=True", "persistent_workers=True") + ".tolist()"
SEEDED = "torch.manual_seed(3)\n" + WHOLE.replace("Adam", "AdamW")


def mistaken(index, body):
    return [*PLAIN[:index], body, *PLAIN[index + 1 :]]


# The module's functions, the training cell, and the score of 10.
CLASS = {
    "plain": (PLAIN, WHOLE, 10),
    "workers": (EINSUM, WORKERS, 10),
    "by_hand": (LOOPS, BY_HAND, 10),
    "one_output": (NUMPY, ONE_OUTPUT, 10),
    "persistent": (LOOPS, PERSISTENT, 10),
    "seeded": (EINSUM, SEEDED, 10),
    "no_bias": (mistaken(0, "return x @ w"), WHOLE, 9),  # `dense` follows through
    "absolute": (mistaken(1, "return x.abs()"), WHOLE, 9),
    "mean_gradient": (mistaken(3, "return slope @ w.T, x.T @ slope, slope.mean(0)"), WHOLE, 7),
    "no_step": (PLAIN, WHOLE.replace("    optimiser.step()\n", ""), 6),
    "linear": (PLAIN, WHOLE.replace("nn.Tanh(), ", ""), 6),
    "untouched": ([], "", 0),
    "on_a_gpu": (PLAIN, WHOLE.replace("model(points)", "model(points.cuda())"), None),
}


def hand_in(bodies, training):
    notebook, bodies = json.loads(HANDOUT["network.ipynb"]), iter(bodies)
    for cell in notebook["cells"]:
        cell["source"] = STUB.sub(lambda stub: training or stub[0], "".join(cell["source"]))
    module = STUB.sub(lambda stub: next(bodies, stub[0]), HANDOUT["net/layers.py"].decode())
    return {"network.ipynb": json.dumps(notebook).encode(), "layers.py": module.encode()}


def test_the_example_verifies():
    assert grade("verify", "--course", COURSE).stdout == "network: ok\n"


def test_right_work_passes_mistakes_do_not_and_a_regrade_changes_nothing(tmp_path):
    for student, (bodies, training, _) in CLASS.items():
        write_tree(tmp_path / "class" / student, hand_in(bodies, training))
    seen = []
    for number, jobs in enumerate([1, 2, 2, 3]):
        results = tmp_path / f"results{number}"  # each with a secret of its own
        grade(tmp_path / "class", "--course", COURSE, "--out", results, "--jobs", jobs)
        assert scores(results) == {student: score for student, (*_, score) in CLASS.items()}
        seen.append([(row["student"], row["checks"][-1]["message"]) for row in rows(results)])  # with the accuracy
    assert seen[0] == seen[1] == seen[2] == seen[3]
    assert by_student(results)["on_a_gpu"]["causes"][0]["kind"] == "gpu"


def test_tensors_in_declarations_self_checks_and_checkpoints(tmp_path):
    cells = [
        "import torch\nfrom grader import check\nx = torch.randn(5)\nw = torch.ones(5, requires_grad=True)",
        solved("loss = (w * x).square().sum()") + "check('loss', points=1, confirm=False)",
        solved("y = w * torch.randn(5)") + "check('y', points=1, confirm=False)",
        solved("def double(t):\n    return 2 * t")
        + "check('double', points=1, calls=[w], hidden_calls=[torch.rand(2)])",
        "def is_unit(v):\n    return torch.as_tensor(v).norm().sub(1).abs() < 1e-4\n"
        + solved("v = x / x.norm()")
        + "check('v', points=1, satisfies=is_unit)",
        solved("mean = torch.rand(2000).mean()") + "check('mean', points=1, simulated=True)",
    ]
    cells[0] = cells[0].replace("x = ", "torch.manual_seed(1)\nx = ")
    write_tree(tmp_path / "reference", {"hw/solution.ipynb": lesson(*cells)})
    shutil.copy(COURSE / "reference/requirements.txt", tmp_path / "reference")
    grade("release", cwd=tmp_path)
    assert grade("verify", cwd=tmp_path).stdout.endswith("hw: ok\n")

    handout = json.loads((tmp_path / "assignments/hw/hw.ipynb").read_bytes())
    answers = iter(["loss = (w * x).pow(2).sum()", "y = w * 2", "double = lambda t: t + t", "v = x", "mean = 0.5"])
    script = "import warnings\nwarnings.simplefilter('error')\n"
    for source in ("".join(cell["source"]) for cell in handout["cells"]):
        source = STUB.sub(lambda _: next(answers), source)
        script += f"try:\n    exec({source!r})\nexcept AssertionError as error:\n    print('wrong')\n"
    python = Path(environment_for(tmp_path, None).python)
    told = subprocess.run([python, "-c", script], capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.split(" for ")[0] for line in told[:3]] == ["loss is right", "wrong", "double is right"]
