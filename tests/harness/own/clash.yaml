# One module in two services, which so share its opcodes.
login: {modules: [role]}
services: [{name: second, modules: [role]}]
