import adnn


class Logistic(adnn.Model):
    """The logistic map (R. M. May, Nature 261, 459, 1976)."""

    state = ("x",)
    initial = {"x": 0.4}
    r: float = 2.9

    def step(self, net, x):
        return (self.r * x * (1 - x),)


class Henon(adnn.Model):
    """The Hénon map (M. Hénon, Communications in Mathematical Physics 50, 69, 1976)."""

    label = "Hénon map"
    state = ("x", "y")
    initial = {"x": 0.1, "y": 0.1}
    a: float = 1.4
    b: float = 0.3

    def step(self, net, x, y):
        return 1 - self.a * x**2 + y, self.b * x


class TwoNeurons(adnn.Model):
    """A self-inhibiting neuron in a loop with another (F. Pasemann, Network 13, 195, 2002)."""

    label = "Two neurons"
    state = ("u", "v")
    initial = {"u": 0.1, "v": 0.1}
    bias: float = -8
    self_weight: float = adnn.parameter(-4, "self-connection", "w")

    def step(self, net, u, v):
        first, second = adnn.sigmoid(u), adnn.sigmoid(v)
        return self.bias + self.self_weight * first + 6 * second, 3 - 6 * first


class Neuron(adnn.models.AiharaNeuron):
    """Aihara's neuron, with a start of its own."""

    initial = {"y": 0.1}
