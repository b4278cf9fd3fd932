# Completes Walfeed's commands and options in Bash and Zsh. Source it, with walfeed on the PATH.
# The command prints the rules, so that they always fit the installed release.
eval "$(walfeed completion)"
