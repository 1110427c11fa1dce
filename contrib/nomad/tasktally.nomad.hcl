# Two copies of tasktally, of which one sends. Install the binary on the clients, then:
#
#   nomad acl policy apply -namespace default -job tasktally tasktally tasktally.policy.hcl
#   nomad job run tasktally.nomad.hcl

variable "binary" {
  description = "Where tasktally is installed on the clients. The exec driver sees /usr, not /opt."
  type        = string
  default     = "/usr/bin/tasktally"
}

variable "driver" {
  description = "exec or raw_exec."
  type        = string
  default     = "exec"
}

variable "statsd" {
  description = "Where to send, as seen from a client; none for Prometheus alone."
  type        = string
  default     = "udp://127.0.0.1:8125"
}

variable "port" {
  description = "A static port for /metrics. With 0, Nomad picks one."
  type        = number
  default     = 0
}

variable "distinct_hosts" {
  description = "Keep the copies on different nodes. Turn it off on a cluster of one node."
  type        = bool
  default     = true
}

variable "extra_args" {
  description = "More flags for tasktally."
  type        = list(string)
  default     = []
}

job "tasktally" {
  namespace = "default"

  # Above the default of 50, so that ordinary jobs cannot preempt it.
  priority = 70

  group "tasktally" {
    count = 2

    dynamic "constraint" {
      for_each = var.distinct_hosts ? [1] : []
      content {
        operator = "distinct_hosts"
        value    = "true"
      }
    }

    # One at a time, so that there is always a copy to lead.
    update {
      max_parallel = 1
      auto_revert  = true
    }

    # The state file is in the allocation's data directory. This carries it through updates.
    ephemeral_disk {
      sticky  = true
      migrate = true
    }

    network {
      port "http" {
        static = var.port
      }
    }

    service {
      name     = "tasktally"
      provider = "nomad"
      port     = "http"

      # Holds up a deployment whose copies cannot read the cluster. A restart would not mend that.
      check {
        name     = "ready"
        type     = "http"
        path     = "/readyz"
        interval = "5s"
        timeout  = "3s"
      }

      check {
        name     = "alive"
        type     = "http"
        path     = "/healthz"
        interval = "5s"
        timeout  = "3s"

        check_restart {
          limit = 6
          grace = "30s"
        }
      }
    }

    task "watch" {
      driver = var.driver

      # Time to flush and hand the lock over.
      kill_timeout = "15s"

      identity {
        file = true
      }

      config {
        command = var.binary
        args = concat([
          "run", "--ha",
          "--nomad", "unix://${NOMAD_SECRETS_DIR}/api.sock",
          "--token-file", "${NOMAD_SECRETS_DIR}/nomad_token",
          "--listen", "${NOMAD_ADDR_http}",
          "--statsd", var.statsd,
          # Without a Datadog host, the series stay the same whichever copy leads.
          "--host-tag", "none",
        ], var.extra_args)
      }

      resources {
        cpu    = 200
        memory = 256
      }
    }
  }
}
