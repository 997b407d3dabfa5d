"""Every other step, with old mail moving to the database before it, after it and around it."""

import random

from tests.support.machines.teams import TeamMachine


class MovingMachine(TeamMachine):
    """The model is not told, since a move must change nothing that a caller can see."""

    def __init__(self, api, overseer, deadlines, *, chance: random.Random, **options):
        self.chance, self.mover = chance, api.stores.mover
        super().__init__(api, overseer, deadlines, **options)

    def step(self, name, predict, act):
        def act_amid_a_move(caller):
            if self.chance.random() < 0.4:
                self.api.move()
            # The request comes between the halves of a move, whose second half a crash may also lose.
            copied = self.chance.random() < 0.4 and self.mover.copy(
                everything=True, most=self.chance.randint(1, 8)
            )
            response = act(caller)
            if copied and self.chance.random() < 0.8:
                self.mover.evict(*copied)
            return response

        return super().step(name, predict, act_amid_a_move)

    def compare_views(self, name):
        if self.chance.random() < 0.7:
            self.api.move()
        super().compare_views(name)
