import adnn


class Controlled(adnn.Model):
    """The AdNN with delayed feedback."""

    state = ("eta", "xi")
    k_f: float = 0.2
    k_r: float = 0.9
    alpha: float = 10
    a: float = 2
    gain: float = 6
    epsilon: float = 0.015
    k_c: float = 0.5
    lag: int = 2

    def output(self, eta, xi):
        return adnn.sigmoid((eta + xi) / self.epsilon)

    def step(self, net, x, eta, xi):
        control = self.k_c * (net.delayed(x, self.lag) - x)
        return (
            self.k_f * eta + net.weights @ x + control,
            self.k_r * xi - self.alpha * x + self.a + self.gain * net.cue,
        )
