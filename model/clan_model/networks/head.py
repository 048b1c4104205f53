"""The activity head of the default preset's networks."""

from torch import Tensor, nn


class ActivityHead(nn.Module):
    """Its last hidden layer also goes into the bank: it keeps apart what the labels say is different."""

    def __init__(self, inputs: int, width: int, size: int, activities: int) -> None:
        super().__init__()
        self.sizes = inputs, width, size, activities
        self.body = nn.Sequential(
            nn.Linear(inputs, width),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(width, size),
            nn.ReLU(),
        )
        self.out = nn.Linear(size, activities)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The hidden layer and the logits."""
        hidden = self.body(inputs)
        return hidden, self.out(hidden)

    def set_temperature(self, temperature: float) -> None:
        for parameter in self.out.parameters():
            parameter.data /= temperature
