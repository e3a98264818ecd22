from workers.commands import commands

commands()
