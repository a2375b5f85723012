version: 1
servers:
  a:
    rules:
      - { tool: secret, class: secret }
      - { tool: web, class: public, untrusted: true }
      - { tool: "send*", sends: public }
      - { method: tools/call, sends: none, untrusted: false }
